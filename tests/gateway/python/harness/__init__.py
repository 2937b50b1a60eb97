"""What the gateway's tests share: a server process, signing, and a raw HTTP client."""
