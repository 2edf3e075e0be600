"""Previews of files for the API, which itself loads no kernels."""
