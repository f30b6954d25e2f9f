"""The devices on the tractor, and the recorder and watch that run beside them."""
