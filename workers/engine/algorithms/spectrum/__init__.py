"""What a k-mer histogram says of a genome."""
