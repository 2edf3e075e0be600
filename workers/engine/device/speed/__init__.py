"""How fast this card is, beside the H100 that the pipelines' guesses of time were made on."""
