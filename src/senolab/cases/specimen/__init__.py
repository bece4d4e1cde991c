"""The specimen: where its pieces of tissue lie, and the one bed across them."""
