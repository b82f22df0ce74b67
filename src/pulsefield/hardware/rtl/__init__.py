"""The circuits, in Amaranth. Importing any module here needs the `hardware` extra."""
