<?xml version="1.0"?>
<!DOCTYPE Configure PUBLIC "-//Jetty//Configure//EN" "https://jetty.org/configure_10_0.dtd">
<!-- Production defaults for every application. -->
<Configure class="org.eclipse.jetty.ee11.webapp.WebAppContext">
  <Set name="throwUnavailableOnStartupException">true</Set>
  <Call name="setInitParameter">
    <Arg>org.eclipse.jetty.servlet.Default.dirAllowed</Arg>
    <Arg>false</Arg>
  </Call>
  <Get name="errorHandler">
    <Set name="showStacks">false</Set>
    <Set name="showOrigin">false</Set>
  </Get>
</Configure>
