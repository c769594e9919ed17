"""Growing trees from histograms, in NumPy: the objectives, the splitters and the growth loop."""
