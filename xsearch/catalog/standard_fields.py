"""The names of the standard product fields. A catalog has only those for which it has data."""

TITLE = "title"
DESCRIPTION = "description"
BRAND = "brand"
CATEGORY = "category"
PRICE = "price"
CURRENCY = "currency"
AVAILABILITY = "availability"
OPTIONS = "options"
IMAGE = "image"
LINK = "link"
# A server returns these fields by default.
STANDARD_FIELDS = (TITLE, DESCRIPTION, BRAND, CATEGORY, PRICE, CURRENCY, AVAILABILITY, OPTIONS, IMAGE, LINK)
# The quantity in stock. It has the same name on every platform, but is private by default.
STOCK = "stock"

# Joins the levels of a path in the CATEGORY field.
LEVEL_SEPARATOR = " > "

# The values of the AVAILABILITY field.
IN_STOCK = "in stock"
SOLD_OUT = "sold out"

# Text fields that are searched, but not returned under these names.
# Tags, option values, and any searched column that belongs to no other text field.
TAGS = "tags"
# Allergens and ingredients. They are used only to exclude products from a query such as "without nuts".
INGREDIENTS = "contains"
# Ids, SKUs, model numbers and barcodes, one per line.
CODES = "codes"

# A column that has the name of a computed field is returned with this prefix.
SOURCE_FIELD_PREFIX = "source_"


def list_values(value: str | list[str] | None) -> list[str]:
    """Return the values of BRAND or CATEGORY, which are lists for some products."""
    return [value] if isinstance(value, str) else value or []
