<%@ page contentType="text/plain" session="false" %>six times seven is ${6 * 7}
