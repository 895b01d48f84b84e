<%@ taglib prefix="c" uri="http://java.sun.com/jsp/jstl/core" %><c:out value="${1 + 1}"/>
<% session.setAttribute("visits", 1); %>${1 + 1}
