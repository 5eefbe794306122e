"""One renderer per format. Renderers compute nothing."""
