"""The stored structures of an index, each with its reader and its writer."""
