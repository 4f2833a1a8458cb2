const target = document.getElementById("swagger");

// The browser sends an operator's login with every request, and a write with a login needs the CSRF token.
function withCsrfToken(request) {
  const token = document.cookie.match(/(?:^|; )csrftoken=([^;]+)/)?.[1];
  if (token) request.headers["X-CSRFToken"] = token;
  return request;
}

SwaggerUIBundle({
  url: target.dataset.schema,
  domNode: target,
  validatorUrl: null,
  defaultModelsExpandDepth: 0,
  requestInterceptor: withCsrfToken,
  // The curl command that the page shows is for use with a key, and so must not hold the token.
  showMutatedRequest: false,
});
