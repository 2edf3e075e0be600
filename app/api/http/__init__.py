"""What routes are built on: the server, middleware, errors, and streaming in and out."""
