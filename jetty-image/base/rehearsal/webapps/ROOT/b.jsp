<% Thread.sleep(1500); %>
