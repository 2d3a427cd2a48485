# Two relays for nginx.conf to spread teams over. One is enough for most: delete the other.
# Put MEMSYNC_RELAY_SECRET=... in a .env file beside this one.

name: memsync

x-relay: &relay
  build:
    context: ../..
    dockerfile: relay/deploy/Dockerfile
  environment:
    MEMSYNC_RELAY_SECRET: ${MEMSYNC_RELAY_SECRET:?set the operator's secret}
  read_only: true
  restart: unless-stopped

services:
  relay-1:
    <<: *relay
    ports: ["127.0.0.1:8765:8765"]
    volumes: ["relay-1:/data"]
  relay-2:
    <<: *relay
    ports: ["127.0.0.1:8766:8765"]
    volumes: ["relay-2:/data"]

volumes:
  relay-1:
  relay-2:
