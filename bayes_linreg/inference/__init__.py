"""The PyMC route: the model, its mode and its draws. Nothing here sees a closed form."""
