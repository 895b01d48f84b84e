<%@ page session="false" %>
<p>A page that never ends.</p>
<% for (long i = 1; i != 0; i += 2) { } %>
