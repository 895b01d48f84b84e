<?xml version="1.0"?>
<!DOCTYPE Configure PUBLIC "-//Jetty//Configure//EN" "https://jetty.org/configure_10_0.dtd">
<Configure id="Server" class="org.eclipse.jetty.server.Server">
  <Call class="jettywatchdog.worker.Worker" name="install">
    <Arg><Ref refid="Server"/></Arg>
    <Arg><Ref refid="ajpConnector"/></Arg>
  </Call>
  <!-- Session ids end in this name, and the sidecar makes it the route of the worker's slot. -->
  <Ref refid="idMgr">
    <Set name="workerName"><Env name="HOSTNAME"/></Set>
  </Ref>
</Configure>
