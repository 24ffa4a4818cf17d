"""Ready leagues, one TOML file each."""
