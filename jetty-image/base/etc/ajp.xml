<?xml version="1.0"?>
<!DOCTYPE Configure PUBLIC "-//Jetty//Configure//EN" "https://jetty.org/configure_10_0.dtd">
<Configure id="Server" class="org.eclipse.jetty.server.Server">
  <Call name="addConnector">
    <Arg>
      <New id="ajpConnector" class="org.eclipse.jetty.server.ServerConnector">
        <Arg name="server"><Ref refid="Server"/></Arg>
        <Arg name="factories">
          <Array type="org.eclipse.jetty.server.ConnectionFactory">
            <Item>
              <Call class="jettywatchdog.ajp.AjpConnectionFactory" name="from">
                <Arg><Ref refid="httpConfig"/></Arg>
                <Arg><Property name="jetty.ajp.secretFile"/></Arg>
                <Arg><Property name="jetty.ajp.allowedAttributes" default=""/></Arg>
              </Call>
            </Item>
          </Array>
        </Arg>
        <Set name="port"><Property name="jetty.ajp.port" default="8009"/></Set>
        <!-- Longer than the proxy keeps an idle connection, so that the proxy is the one to close. -->
        <Set name="idleTimeout">600000</Set>
        <!-- Every thread of the proxy may connect in the same moment. -->
        <Set name="acceptQueueSize">1024</Set>
      </New>
    </Arg>
  </Call>
</Configure>
