"""Every yield estimator against measured yield, on ground that none of them was fitted on."""
