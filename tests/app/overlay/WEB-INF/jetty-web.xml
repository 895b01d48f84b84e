<!DOCTYPE Configure PUBLIC "-//Jetty//Configure//EN" "https://jetty.org/configure_10_0.dtd">
<Configure>
  <Get name="baseResource"><Call id="users" name="resolve"><Arg>WEB-INF/realm.properties</Arg></Call></Get>
  <Get name="securityHandler">
    <Set name="loginService">
      <New class="org.eclipse.jetty.security.HashLoginService">
        <Arg>shop</Arg>
        <Arg><Ref refid="users"/></Arg>
      </New>
    </Set>
  </Get>
</Configure>
