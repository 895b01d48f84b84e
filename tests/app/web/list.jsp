<%@ taglib prefix="c" uri="http://java.sun.com/jsp/jstl/core" %><c:forEach begin="1" end="3" var="n">${n * 2}</c:forEach>
