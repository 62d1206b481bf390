"""The pages, and parts of pages, of the goals other than prediction. Every such goal shares them."""
