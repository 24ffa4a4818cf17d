"""A perceptron's acting and learning, compiled for the host's vector registers."""
