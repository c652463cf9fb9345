"""The homes under audit, and what is true of them."""
