"""Campaigns: whom to contact, whom to hold back, and what the contact changed."""
