"""What RViz and the report draw."""
