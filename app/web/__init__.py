"""The HTTP layer: the JSON API, the HTML pages and the middleware. Handlers delegate to `tracesieve.services`."""
