"""The page behind `pulsefield explore`. `server` needs the extra `explore`."""
