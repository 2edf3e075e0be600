"""The machine: its cores, memory, disk and GPUs. Nothing here loads NumPy or CUDA."""
