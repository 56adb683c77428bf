"""A real Galaxy on the loopback interface, with the tools of this checkout in its panel."""
