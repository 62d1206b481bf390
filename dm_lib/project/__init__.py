"""A project and its six phases. Front ends call this; the algorithms live below it."""
