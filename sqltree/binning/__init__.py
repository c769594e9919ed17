"""From the values of columns to small integer codes, and the working table that holds them."""
