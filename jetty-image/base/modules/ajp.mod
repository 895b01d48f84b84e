[description]
An AJP13 connector, for mod_jk or mod_proxy_ajp with packets of 64 KB.

[tags]
connector

[depend]
server

[lib]
lib/ajp.jar

[xml]
etc/ajp.xml

[ini-template]
## A file that holds the secret which the proxy sends. Required.
# jetty.ajp.secretFile=

# jetty.ajp.port=8009

## The proxy's attributes that applications may see, separated by commas.
# jetty.ajp.allowedAttributes=
