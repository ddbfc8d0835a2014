"""The composition root: constructs the services, and runs the HTTP server, the gRPC server and the jobs."""
