"""The admin writes dates as our own templates do."""

DATE_FORMAT = "j M Y"
DATETIME_FORMAT = "j M Y, H:i T"
