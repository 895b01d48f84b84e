<Server port="-1">
  <Service name="Catalina">
    <Connector protocol="AJP/1.3" address="0.0.0.0" port="8009" secret="bench" packetSize="65536"/>
    <Engine name="Catalina" defaultHost="localhost">
      <Host name="localhost" appBase="webapps" autoDeploy="false"/>
    </Engine>
  </Service>
</Server>
