"""From source to machine code and back to a listing. Nothing here needs a GPU or a CUDA toolkit."""
