spansim_module(graph found::cgraph)
