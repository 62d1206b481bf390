"""Who is using the product and what they may reach: roles, a shared server's settings, and access keys."""
