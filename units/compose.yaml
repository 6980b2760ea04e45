# The bus's ntfy server in a container. `ntfy-bus server init --compose` puts this file beside its server.yml, with
# the values of LISTEN and OWNER in a .env file.
name: ntfy-bus
services:
  ntfy:
    image: binwiederhier/ntfy
    command: serve
    user: "${OWNER}"
    working_dir: /data
    environment:
      NTFY_CONFIG_FILE: /data/server.yml
      NTFY_LISTEN_HTTP: ":8080"
    ports:
      - "${LISTEN}:8080"
    volumes:
      - .:/data
    restart: unless-stopped
