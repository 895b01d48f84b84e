<web-app xmlns="http://xmlns.jcp.org/xml/ns/javaee" version="4.0">
  <security-constraint>
    <web-resource-collection>
      <web-resource-name>private</web-resource-name>
      <url-pattern>/private/*</url-pattern>
    </web-resource-collection>
    <auth-constraint><role-name>customer</role-name></auth-constraint>
  </security-constraint>
  <security-role><role-name>customer</role-name></security-role>
  <login-config>
    <auth-method>FORM</auth-method>
    <realm-name>shop</realm-name>
    <form-login-config>
      <form-login-page>/page.jsp</form-login-page>
      <form-error-page>/page.jsp</form-error-page>
    </form-login-config>
  </login-config>
</web-app>
