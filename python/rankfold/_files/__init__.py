"""Reading files: a `Source` is opened as a `Grid`, which becomes ratings or a side table."""
