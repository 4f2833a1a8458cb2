const target = document.getElementById("swagger");
SwaggerUIBundle({ url: target.dataset.schema, domNode: target, validatorUrl: null, defaultModelsExpandDepth: 0 });
