"""Examples of the API. `asv-cuda measure --suite examples/suite` runs them."""
