"""Tumour cellularity from H&E patches and slides, and Residual Cancer Burden."""
