"""The evolve method: genetic programming over discretised inputs."""
