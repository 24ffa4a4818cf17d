"""Any player as an engine of the Go Text Protocol: the work of `arena engine`."""
