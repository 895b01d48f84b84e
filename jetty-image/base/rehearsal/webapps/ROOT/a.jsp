<% session.setAttribute("visits", 1); %>${1 + 1}
