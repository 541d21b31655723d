"""Find the match set of a query: the products that are what it asks for, whatever the filters and the page."""
