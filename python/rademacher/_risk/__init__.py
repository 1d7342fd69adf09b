"""From losses, classes and fitted models to bounds on true risk."""
